# From the repository's root: docker build -f .docker/Dockerfile -t thinkserver .
FROM python:3.13-slim

COPY pyproject.toml README.md /src/
COPY thinkserver /src/thinkserver
RUN python -m venv /opt/thinkserver && /opt/thinkserver/bin/pip install --no-cache-dir "/src[http]"
RUN mkdir -m 700 /data && chown 10001:10001 /data

# A container has no work tree to name the project after.
ENV MCP_STORAGE_DIR=/data THINKSERVER_PROJECT=docker
USER 10001:10001
VOLUME /data
WORKDIR /data
ENTRYPOINT ["/opt/thinkserver/bin/thinkserver"]
