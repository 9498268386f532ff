format: 1
host: localhost
port: 8080
people: people.json
names: [lab.example.org]
certificate: console.pem
key: console.key
cells:
  - {namespace: bench_1, title: Fume hood 2, journal: records}
