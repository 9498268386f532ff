# The operator's console. Every key is here with its default. Paths count from this file's folder.
format: 1

host: 127.0.0.1                # The address to listen on. Any but loopback needs `people`.
port: null                     # Null for 8642, or any if that is taken; 0 for any.
people: null                   # A file from `labrobfail token`. With it, every request needs a token.
names: []                      # Host names by which people reach it, beyond this machine's own name
                               # and addresses; a proxy's, for example. Needs `people`.
certificate: null              # PEM files, for HTTPS.
key: null

cells: []                      # Empty for every cell that is heard in the ROS domain.
# cells:
#   - namespace: bench_1       # "" for the root, which is called `default` in the API.
#     title: Fume hood 2       # By default the namespace.
#     journal: null            # Its folder. Null for the one that the journal's node announces.
