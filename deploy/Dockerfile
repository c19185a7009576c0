# One image for every command and for Lambda. From the repository's root:
#   docker build -f deploy/Dockerfile --platform linux/amd64 --provenance=false -t hintgate .

FROM python:3.12-slim AS build
# A read-only process cannot keep what it compiles, and bytecode checked by hash survives any copy.
ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy PYC_INVALIDATION_MODE=UNCHECKED_HASH
WORKDIR /opt/build
RUN python -m pip install --quiet --root-user-action=ignore --target uv "uv>=0.13,<0.14" \
 && python -m venv --without-pip /opt/hintgate/venv \
 && mkdir /opt/hintgate/home
ENV PATH=/opt/hintgate/venv/bin:/opt/build/uv/bin:$PATH VIRTUAL_ENV=/opt/hintgate/venv
COPY pyproject.toml README.md LICENSE ./
RUN --mount=type=cache,target=/root/.cache uv pip install --quiet -r pyproject.toml --extra lambda
COPY src src
RUN --mount=type=cache,target=/root/.cache uv pip install --quiet --no-deps .
# --build-arg FETCH=--multilingual adds that embedder.
ARG FETCH=""
RUN --mount=type=cache,target=/root/.cache HINTGATE_CACHE=/opt/hintgate/cache hintgate fetch-models $FETCH

FROM python:3.12-slim
# For git+https:// sources.
RUN command -v git || (apt-get update -qq \
 && apt-get install -qq --no-install-recommends git && rm -rf /var/lib/apt/lists/*)
# The base image has no bytecode for the standard library.
RUN python -m compileall -q -x "/(site-packages|test|lib2to3)/" "$(python -c 'import os; print(os.path.dirname(os.__file__))')"
COPY --from=build /opt/hintgate/cache /opt/hintgate/cache
COPY --from=build /opt/hintgate/venv /opt/hintgate/venv
COPY --from=build --chown=10001:10001 /opt/hintgate/home /opt/hintgate/home
ENV PATH=/opt/hintgate/venv/bin:$PATH HINTGATE_HOME=/opt/hintgate/home HINTGATE_CACHE=/opt/hintgate/cache HF_HUB_OFFLINE=1
# Or joblib warns at each start on Lambda, which has no semaphores.
ENV JOBLIB_MULTIPROCESSING=0
WORKDIR /opt/hintgate
# The models' licences require these to go with them.
COPY LICENSE NOTICE ./
# Fargate makes a volume writable to this user only if the image gives it to the user and declares it.
RUN chown 10001:10001 /tmp
USER 10001:10001
VOLUME ["/tmp"]
EXPOSE 8000
HEALTHCHECK --start-period=2m --interval=10s CMD ["python", "-c", "import urllib.request as x; x.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["hintgate"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
