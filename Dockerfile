FROM node:24-slim AS build
WORKDIR /build
COPY . .
RUN npm ci --ignore-scripts
RUN npm pack

FROM node:24-slim AS install
WORKDIR /opt/countersign
COPY --from=build /build/countersign-*.tgz .
RUN npm install --prefix . --ignore-scripts ./countersign-*.tgz pg@8

FROM node:24-slim
COPY --from=install /opt/countersign/node_modules /opt/countersign/node_modules
ENV PATH="/opt/countersign/node_modules/.bin:$PATH" NODE_ENV=production
# An SQLite store goes here. A new volume takes the folder's owner.
RUN install -d -o node -g node -m 700 /var/lib/countersign
WORKDIR /etc/countersign
USER node
EXPOSE 8787
HEALTHCHECK --interval=10s --start-period=30s CMD ["node", "-e", "fetch('http://127.0.0.1:8787/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["countersign"]
CMD ["serve"]
