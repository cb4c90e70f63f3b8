# `cordon build` sends this with a Linux build of cordon. BASE is a Debian or Ubuntu image.
ARG BASE=node:24-bookworm-slim
FROM ${BASE}
RUN if ! (command -v node && command -v python3 && command -v git) >/dev/null; then \
      apt-get update && \
      apt-get install -y --no-install-recommends ca-certificates git python3 tzdata $(command -v node >/dev/null || echo nodejs npm) && \
      rm -rf /var/lib/apt/lists/*; \
    fi && \
    install -d -o 1000 -g 1000 -m 700 /data /work
COPY cordon /usr/local/bin/cordon
USER 1000:1000
ENV CORDON_HOME=/data HOME=/work
WORKDIR /work
ENTRYPOINT ["/usr/local/bin/cordon"]
