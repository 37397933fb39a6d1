# The configuration under which the pinned state was written.
keys: {m-key-file: key, cc-key-file: key}
partitions:
  - {name: default, full: [all]}
  - {name: tenant, pkey: 0x10, ipoib: true, full: [h1, h2], limited: [h3]}
congestion: {enabled: true, hosts: [h1]}
damping: {hold: 1h, hold-max: 2h}
