# The operator. docs/install.md says how to build and load it.
ARG NODE_IMAGE=docker.io/library/node:26-bookworm-slim
# Machines get Node and libatomic from these. Beside that, it must need only glibc and libstdc++, as Node's own builds do.
ARG AMD64_RUNTIME_IMAGE=${NODE_IMAGE}
ARG ARM64_RUNTIME_IMAGE=${NODE_IMAGE}

FROM ${NODE_IMAGE} AS base

# All that these two make is JavaScript, so a build for another architecture needs no emulation.
FROM --platform=${BUILDPLATFORM} ${NODE_IMAGE} AS dependencies
WORKDIR /opt/billet
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM --platform=${BUILDPLATFORM} ${NODE_IMAGE} AS build
WORKDIR /opt/billet
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json tsconfig.library.json ./
COPY scripts scripts
COPY src src
RUN node scripts/build.js

# After the others, since buildah 1.28 gives a stage that names no platform that of the stage before it.
FROM --platform=linux/amd64 ${AMD64_RUNTIME_IMAGE} AS runtime-amd64
FROM --platform=linux/arm64 ${ARM64_RUNTIME_IMAGE} AS runtime-arm64

FROM base
LABEL org.opencontainers.image.title=billet org.opencontainers.image.licenses=Apache-2.0
WORKDIR /opt/billet
COPY --from=runtime-amd64 /usr/local/bin/node runtimes/amd64/node
COPY --from=runtime-amd64 /usr/lib/x86_64-linux-gnu/libatomic.so.1 runtimes/amd64/libatomic.so.1
COPY --from=runtime-arm64 /usr/local/bin/node runtimes/arm64/node
COPY --from=runtime-arm64 /usr/lib/aarch64-linux-gnu/libatomic.so.1 runtimes/arm64/libatomic.so.1
COPY --from=dependencies /opt/billet ./
COPY --from=build /opt/billet/dist dist
COPY LICENSE ./
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["node", "/opt/billet/dist/cli/main.js"]
CMD ["--help"]
