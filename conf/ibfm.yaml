# A sample configuration for ibfmd. As it stands it asks for nothing: ibfmd needs no settings.
# Take the # off the lines that you want. ibfm.yaml(5) has every key.
#
# Check a change with `ibfm reload --dry-run`, and apply it with `ibfm reload`.

version: 1

# Further files, as from automation. Their maps are merged and their lists appended.
#include: ["conf.d/*.yaml"]

# Names for nodes by GUID, in the format of ibnetdiscover. They win over what nodes call themselves.
#node-name-map: node-name-map

# Sets of hosts for use below: names, patterns in quotes, GUIDs and other groups.
#groups:
#  gpu: ["gpu[001-128]"]
#  storage: ["oss*", 0x0002c90300a1b2c3]
#  login: [login1, login2]

# Without a prefix, a running fabric keeps its own. Two subnets that share hosts need different ones.
#subnet:
#  prefix: 0xfe80000000000001
#  max-vls: 8
#  link-limits:                 # for a cable that has errors at full speed
#    - {links: ["leaf1:17"], speed: EDR}

# How often switches are asked for changes whose trap was lost.
#sweep:
#  period: 5s

# The engine is chosen to fit the fabric. Whatever is asked for here is still verified.
#routing:
#  engine: [tree, general]      # tried in turn
#  order: [gpu, storage]        # as jobs use the hosts; by default, the order of their names
#  storage: [storage]           # balanced among themselves
#  avoid: ["leaf3:17"]          # a cable, or a whole switch
#  lids: {login1: 16}

# Once there are partitions, every port is a limited member of the default one: it reaches the
# manager and the full members there, and nobody else. Full members can talk to all members.
#partitions:
#  - {name: default, full: [login], limited: [all]}
#  - name: tenant-a
#    pkey: 0x10
#    ipoib: {mtu: 4096}         # on the hosts: the interface ib0.8010
#    full: [gpu]
#    limited: [storage]

# Switches drop what a host sends in a partition that it is not in.
#partitioning:
#  enforce: true

# Without an M_Key, root on any host can reconfigure the fabric. Make a key like this:
#   (umask 077; openssl rand -hex 8 | sed 's/^/0x/' > m.key)
# `ibfm keys init` makes the key files, and names them.
#keys:
#  m-key-file: m.key
#  m-key-per-port: true
#  sm-key-file: sm.key          # the same on every manager

# For hosts with old kernels, which know no rate above this.
#sa:
#  max-rate: 300Gb/s

# Traffic classes. What no rule matches gets the rest.
#qos:
#  classes:
#    - {name: storage, share: 30%, match: [nfs-rdma, lustre, srp, {tcp-port: 4420}]}

#congestion:
#  enabled: true

# Of several managers, the one with the highest priority is master.
#mastership:
#  priority: 10
#  allow: [0x0002c90300000031]  # an OpenSM that may manage the tenants

# Links that flap are kept out of the routes.
#virtual-ports:
#  enabled: false

#damping:
#  enabled: true

# Port counters are read, and bad links named in `ibfm status`.
#health:
#  enabled: true
#  history: {keep: 30d, megabytes: 2000}

# The scheduler's user may tell ibfmd about jobs, and nothing else.
#jobs:
#  users: [slurm]

# The web page and metrics.
#http:
#  port: 9315

# The API for clouds, over HTTPS. `ibfm api tokens create` lets a client in.
#api:
#  port: 9443
