# docs/gateway.md describes this file. A running server takes up changes to it.
store: ${COUNTERSIGN_STORE:-/var/lib/countersign/countersign.db}

server:
  # Inside a container, the published port reaches only this address. It needs a key or an issuer under auth.
  host: 0.0.0.0
  # publicUrl: https://approvals.example.com

sources:

# Add the entry that `countersign keys create NAME --principal ID` prints.
