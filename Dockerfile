# The official image with vso installed: docker build --build-arg PG_MAJOR=17 -t vso .
ARG PG_MAJOR=18

FROM postgres:$PG_MAJOR AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /vso
COPY . .
RUN make deb

FROM postgres:$PG_MAJOR
RUN --mount=from=build,source=/vso/build,target=/packages \
    apt-get update && \
    apt-get install -y --no-install-recommends /packages/postgresql-$PG_MAJOR-vso_*.deb && \
    rm -rf /var/lib/apt/lists/*
