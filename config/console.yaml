# The operator's console. Every key is here with its default. Paths count from this file's folder.
format: 1

host: 127.0.0.1                # The address to listen on. Any other than loopback needs `people`.
port: null                     # Null means 8642, or a free port if that is taken. 0 means a free port.
people: null                   # A file from `labrobfail token`. With it, every request needs a token.
names: []                      # Host names by which people reach it, beyond this machine's own name
                               # and addresses; a proxy's, for example. Needs `people`.
certificate: null              # The certificate and its key, as PEM files, for HTTPS.
key: null

cells: []                      # If empty, every cell in the ROS domain is shown.
# cells:
#   - namespace: bench_1       # "" for the root, which is called `default` in the API.
#     title: Fume hood 2       # By default the namespace.
#     journal: null            # Its folder. Null for the one that the journal's node announces.

remote_cells: {}               # Cells on other machines, each with a console of its own.
# remote_cells:
#   hood_2:                    # Its name here.
#     url: https://hood2.example.org:8642    # That console. No default.
#     token: ${HOOD_2_TOKEN}   # A token of that console. With a viewer's, it can only be stopped.
#     cell: ""                 # Its name there, if that console has several and the name differs.
#     ca_file: null            # The certificates to trust, in place of the usual ones.

teaching:                      # For the Teach page. `labrobfail teach` has flags of the same names.
  false_alarm_rate: 0.05
  backbone: null               # A folder with the backbone's files. Null to fetch it from the hub.
  arm: null                    # An executor config whose `arm` names the URDF. A Franka needs none.
