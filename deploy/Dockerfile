# From the repository's root: docker build --file deploy/Dockerfile --tag bridge .
FROM rust:1-trixie AS build
ARG FEATURES=""
# PROFILE=release builds sooner, without whole-program optimisation.
ARG PROFILE=dist
WORKDIR /source
COPY . .
RUN cargo install --locked --path bridge-cli --root /out --profile "$PROFILE" --features "$FEATURES"

FROM debian:trixie-slim
# Build with PACKAGES="" for an image that holds text conversations only.
ARG PACKAGES="chromium ffmpeg espeak-ng fonts-dejavu-core"
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini tzdata $PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data bridge
COPY --from=build /out/bin/bridge /usr/local/bin/
USER 10001
WORKDIR /data
ENV BRIDGE_LISTEN=0.0.0.0:9013
# Chromium's sandbox needs user namespaces, which the default seccomp profiles forbid.
ENV BRIDGE_BROWSER_SANDBOX=false
EXPOSE 9013
# Tini reaps what a browser leaves behind. The path is whole because iproute2 has a `bridge` too.
ENTRYPOINT ["tini", "--", "/usr/local/bin/bridge"]
