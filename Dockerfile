FROM python:3.11-slim AS base
# The fonts let figures show labels in any script; rasterio's wheel needs expat.
# The service s3-setup of docker-compose.yml calls chattr (from e2fsprogs) and openssl.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        e2fsprogs fonts-noto-cjk fonts-noto-core libexpat1 openssl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home cropline
ENV PATH=/opt/cropline/bin:$PATH \
    CROPLINE_CACHE_DIR=/var/cache/cropline \
    CROPLINE_DATA_DIR=/data

FROM base AS build
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock uv \
    && uv venv /opt/cropline \
    && uv pip install --no-cache --compile-bytecode --python /opt/cropline/bin/python \
        --constraint requirements.lock .

FROM base
COPY --from=build /opt/cropline /opt/cropline
RUN install --directory --owner cropline --mode 700 /var/cache/cropline /data
USER 10001
WORKDIR /data
# numba keys its cache by processor. Name the oldest one that you run on (such as x86-64-v3)
# if the image is built on another kind of machine; otherwise each container compiles once more.
ARG CPU=
ENV CROPLINE_CPU=$CPU
# The demo runs every method, which fills the cache of compiled code.
RUN cropline demo --out /tmp/demo && rm -rf /tmp/demo
EXPOSE 8000
CMD ["cropline", "serve", "--host", "0.0.0.0"]
