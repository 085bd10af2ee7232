# The settings of one deployment of assay. Edit the owner's copy, and run `assay setup` again to hand it on.
format: assay.settings/1

# host, or actions for a workflow in GitHub Actions.
shape: host

# The repository of the server under test, and the branch that is tested.
git: https://github.com/OpenHands/software-agent-sdk
branch: main

# Where the publisher and the operator reach the service. From another machine, that takes an HTTPS proxy.
url: http://127.0.0.1:8900

# Where the service listens.
listen: 127.0.0.1:8900

# false leaves the daily run's scenarios to the job in OpenHands Cloud.
verifyHere: true

# How many runs go on at once. On a host, give each two cores.
workers: 1

# Whether pull requests are tested, and whose run unasked: logins, @collaborators or @everyone.
gate: true
authors:
  - "@collaborators"

# How often GitHub is asked for changes.
poll: 1m

daily:
  time: "09:00"
  zone: Europe/Stockholm
  # A day with no run by this much later is posted as missed.
  grace: 1h

# Without `age` and `size`, no run is pruned.
retention:
  age: 30d
  size: 50G
  builds: 8

github:
  api: https://api.github.com
