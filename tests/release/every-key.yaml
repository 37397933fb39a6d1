# With literal.yaml, this uses every key of the release.
version: 1
include: [http.yaml]
node-name-map: names
groups: {gpu: ["h[0-3]"], storage: [h6]}
subnet: {prefix: 0xfe80000000000000, max-mtu: 4096, max-vls: 8, timeout: 268ms, switch-lifetime: 1.1s,
  queue-lifetime: 1.1s, host-queue-lifetime: 268ms, stall-count: 6}
sweep: {period: 1s, max-backoff: 1s, audit-period: 2h, timeout: 300ms, attempts: 5, window: 32,
  window-per-node: 2}
routing: {engine: [tree, general], roots: ["spine*"], order: [gpu], storage: [storage], compute: [gpu],
  avoid: ["leaf5:6"], lmc: 0, lids: {h2: 50}, allow-credit-loops: false}
partitions:
  - {name: default, full: [all]}
  - name: tenant
    pkey: 0x10
    full: [gpu]
    limited: [storage]
    both: [h4]
    names: bind
    index0: false
    sl: 0
    ipoib: {mtu: 4096, rate: 40Gb/s, sl: 0, qkey: 0xb1c, scope: 2, traffic-class: 1, flow-label: 1}
    multicast:
      - {mgid: "ff12:401b:8010::7", mtu: 1024, rate: 40Gb/s, sl: 0, qkey: 0xb1c, scope: 2,
         traffic-class: 1, flow-label: 1}
partitioning: {enforce: true, match-node-guids: true}
keys: {m-key-file: key, m-key-per-port: false, m-key-protection: 1, m-key-lease: 60s,
  old-m-key-files: [old-key], sm-key-file: key, sa-key-file: key, cc-key-file: key}
sa: {max-rate: 300Gb/s, max-groups: 100, max-services: 10, max-subscriptions: 10, rate-limit: 1000}
qos:
  classes:
    - {name: urgent, priority: true, match: [{udp-port: 7}]}
    - name: storage
      share: 30%
      sl: 3
      mtu: 2048
      rate: 100Gb/s
      lifetime: 268ms
      only-in: [default, tenant]
      match:
        - nfs-rdma
        - {protocol: lustre, tcp-port: 988}
        - {service-id: 0x1234, traffic-class: 8, partition: tenant, source: gpu, destination: storage}
        - {qos-class: 5, source-member-of: tenant, destination-member-of: tenant}
  rules:
    - {class: storage, protocol: iser, tcp-port: 3260}
    - {class: storage, udp-port: 9, service-id: 0x1235, traffic-class: 16, partition: tenant}
    - {class: storage, qos-class: 6, source: gpu, destination: storage, source-member-of: tenant,
       destination-member-of: tenant}
congestion:
  enabled: true
  hosts: [gpu]
  profile: gentle
  fan-in: 32
  switches: {threshold: 10, marking-rate: 2, packet-size: 1, victim-ports: [1-3], starved-ports: none,
    starvation-threshold: 1, starvation-delay: "1:5"}
  senders: {timer: 150us, increase: 1, minimum-index: 0, log-threshold: 2, per-sl: false,
    table: [0, 1, 2.5]}
  overrides:
    - {hosts: [h1], class: [storage], sl: [5], enabled: true, timer: 100us, increase: 2,
       minimum-index: 0, log-threshold: 1}
    - {hosts: [h2], per-sl: true, table: [0, 2, 4]}
mastership: {priority: 9, grace: 20s}
damping: {enabled: true, hold: 1h, hold-max: 2h, forget-after: 1h}
health: {enabled: true, interval: 1s, clear-counters: false, errors-per-hour: 100, downs-per-hour: 50,
  congestion: 20%, forget-missing: 1h, drain-budget: 0,
  hook: {command: /bin/true, events: [link-down], timeout: 5s, per-minute: 60}}
