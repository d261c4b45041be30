# One image for two jobs: the service, and the sandbox in which the service runs untrusted work.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS system
# podman is only a client here: mount an engine's socket and name it in CONTAINER_HOST.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash ca-certificates curl git libgomp1 podman python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
    && python3 -m venv /opt/budwood \
    && groupadd --gid 10001 budwood \
    && useradd --uid 10001 --gid 10001 --create-home --home-dir /data budwood
ENV PATH=/opt/budwood/bin:/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8

# The list is taken out of pyproject.toml so that other edits to that file do not reinstall everything.
FROM system AS requirements
ARG EXTRAS=""
COPY pyproject.toml /
RUN python -c 'import os, tomllib; \
file = tomllib.load(open("/pyproject.toml", "rb")); \
names = os.environ.get("EXTRAS", "").replace(",", " ").split(); \
extras = [line for name in names for line in file["project"]["optional-dependencies"][name]]; \
print(*file["build-system"]["requires"], *file["project"]["dependencies"], *extras, sep="\n")' > /requirements.txt

FROM system
COPY --from=requirements /requirements.txt /opt/budwood/
# The sandbox cannot write bytecode, so without --compile every start would compile its imports again.
RUN pip install --no-cache-dir --compile --requirement /opt/budwood/requirements.txt

# `budwood image` gives these four arguments. Each is a list of words, which the shell splits and never evaluates.
ARG NPM_AGENTS=""
RUN if [ -n "$NPM_AGENTS" ]; then set -f \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        npm ripgrep \
    && npm install --global --prefix /opt/agents --cache /tmp/npm --no-audit --no-fund $NPM_AGENTS \
    && find /opt/agents -depth -type d -path '*/node_modules/*' -name '*-musl' ! -path '*/vendor/*' -exec rm -r {} + \
    && set +f && rm -rf /tmp/npm /var/lib/apt/lists/*; fi
ARG PIP_AGENTS=""
RUN if [ -n "$PIP_AGENTS" ]; then set -f \
    && /usr/bin/python3 -m venv /opt/agents \
    && /opt/agents/bin/pip install --no-cache-dir --compile $PIP_AGENTS; fi
ARG SYSTEM_PACKAGES=""
RUN if [ -n "$SYSTEM_PACKAGES" ]; then set -f \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends --no-remove \
        -o APT::Cmd::Pattern-Only=true -- $SYSTEM_PACKAGES \
    && set +f && rm -rf /var/lib/apt/lists/*; fi
# Only wheels, so that none of their code runs here, with a network. They go in a Python of their own, which sees
# budwood's packages, while budwood never sees them.
ARG PYTHON_PACKAGES=""
RUN if [ -n "$PYTHON_PACKAGES" ]; then set -f \
    && /usr/bin/python3 -m venv --without-pip /opt/skills \
    && folder='import sysconfig; print(sysconfig.get_path("purelib"))' \
    && python -c "$folder" > "$(/opt/skills/bin/python -c "$folder")/budwood.pth" \
    && /opt/skills/bin/python -m pip install --no-cache-dir --compile --only-binary=:all: -- $PYTHON_PACKAGES; fi
# `javascript` assertions run in Node.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nodejs \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
LABEL budwood.holds="$NPM_AGENTS $PIP_AGENTS $SYSTEM_PACKAGES $PYTHON_PACKAGES"
# Agents start login shells, in which Debian sets the path anew.
RUN echo 'PATH=/opt/skills/bin:/opt/budwood/bin:$PATH' > /etc/profile.d/budwood.sh

# Mount a volume at /data. A VOLUME instruction would give every sandbox a writable disk.
ENV BUDWOOD_HOME=/data BUDWOOD_HOST=0.0.0.0
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/healthz"]
CMD ["budwood", "serve", "--port", "8080"]
WORKDIR /data

COPY . /usr/src/budwood
RUN pip install --no-cache-dir --compile --no-index --no-deps --no-build-isolation /usr/src/budwood
USER 10001:10001
