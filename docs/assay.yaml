# yaml-language-server: $schema=../dist/schemas/configuration.json
# Every setting, at its default. Leave out what you do not change.
# A value below "at least" is refused, since a good server could fail under it.

deadlines: # each at most 1d
  build: 15m # to fetch and build the server
  start: 2m # for the server to become ready, at each start; at least 10s
  wait: 30s # for one reply, frame or state; at least 3s
  lag: 10s # how far assay's own processes may fall behind; at least 3s
  run: 30m # from the server's first start to the end of the last scenario

# A scenario that moves much data can need more than "at least". The refusal then names the scenario and the value.
limits:
  memory: 4G # all processes of one server, or of a build, together
  message: 16M # one body or frame; at least 1M, at most 64M
  scenario: 128M # all that one scenario records; at least 2M, at most 512M
  witness: 128M # all model calls of a run; at least 16M, at most 512M
  storage: 1G # all files that the run's servers write; at least 64M
  log: 1M # how much of the end of the server's output is kept; at most 64M

disk:
  run: 256M # free space needed for the evidence and the storage
  build: 3G # free space needed to build a release or a commit

# Variables for the server, on top of the contract's own. They are stored in the evidence, so put no secret here.
# These cannot be set: a proxy, PORT, a variable that assay fills in for each run, and one on which the scenarios rely.
environment: {}
