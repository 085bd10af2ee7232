# yaml-language-server: $schema=../dist/schemas/configuration.json
# Every setting, at its default. Leave out what you do not change.

deadlines:
  build: 15m # to fetch and build the candidate
  start: 2m # for the server to become ready, at each start
  wait: 30s # for one reply, frame or state
  lag: 10s # how far the verifier or the controller may fall behind; at least 3s
  run: 30m # the candidate's time to live

limits:
  memory: 4G # all processes of one server, or of a build, together
  message: 16M # one body or frame; at most 64M
  scenario: 128M # all that one scenario records; at most 512M
  witness: 128M # all model calls of a run; at most 512M
  storage: 1G # all files that the run's servers write
  log: 1M # the end of the server's output that is kept; at most 64M

disk:
  run: 256M # free space needed for the evidence and the storage
  build: 3G # free space needed to build a release or a commit

# Variables for the server, on top of the contract's own. They are stored in the evidence, so put no secret here.
environment: {}
