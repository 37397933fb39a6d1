# The keys that cannot stand beside those of every-key.yaml.
routing: {tables-file: tables/lfts}
qos:
  tables:
    all: &tables
      sl-to-vl: [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1]
      high: ["0:4"]
      low: ["1:8"]
      high-limit: 2
    hosts: *tables
    switches: *tables
    switch-port-0: *tables
    routers: *tables
http: {port: 9315, address: 127.0.0.1}
