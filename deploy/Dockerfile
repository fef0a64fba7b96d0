# From the repository's root:
#   docker build -f deploy/Dockerfile -t scenetale:cpu .
#   docker build -f deploy/Dockerfile -t scenetale:cuda --build-arg TORCH=cuda .
ARG TORCH=cpu

FROM python:3.14-slim-trixie AS base
ENV PATH=/opt/scenetale/bin:$PATH RAY_USAGE_STATS_ENABLED=0
# Where some clouds mount the GPU's driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64

FROM base AS torch-cpu
ENV UV_TORCH_BACKEND=cpu

# torch's default wheels carry the CUDA libraries, so only the host's driver is needed.
FROM base AS torch-cuda

FROM torch-${TORCH} AS build
# The manifests in kubernetes/ name this version.
ARG RAY=2.61.0
RUN pip install --no-cache-dir uv
COPY . /source
RUN uv venv /opt/scenetale \
    && uv pip install --python /opt/scenetale --compile-bytecode --no-cache /source "ray==${RAY}"

FROM base
# KubeRay's readiness probe for Serve workers calls wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home scenetale
COPY --from=build /opt/scenetale /opt/scenetale
USER 1000
WORKDIR /home/scenetale
# The base models go into the image, so that a new replica downloads nothing.
RUN python -c "from scenetale_models.encoder.encoder import Encoder; Encoder()" \
    && python -c "from scenetale_models.encoder.text import TextEncoder; TextEncoder()" \
    && python -c "from scenetale_models.decoder.decoder import Decoder; Decoder()"
EXPOSE 8000
# This refuses to start without SCENETALE_TOKEN.
CMD ["scenetale", "serve", "--host", "0.0.0.0"]
