# docs/gateway.md describes this file. A running server takes up changes to it.
store: ${COUNTERSIGN_STORE:-/var/lib/countersign/countersign.db}

server:
  # A container's published port needs this address, and it needs a key or an issuer under auth.
  # Under systemd, with the proxy on the same machine, use 127.0.0.1.
  host: 0.0.0.0
  # publicUrl: https://approvals.example.com

sources:

# Add the entry that `countersign keys create NAME --principal ID` prints.
