# docker build -t highwater .
# docker build -t highwater:compat --target compat .

ARG BUILD_IMAGE=golang:1.26
ARG RUNTIME_IMAGE=scratch
# It must have bash, coreutils, sed, grep, getopt and hostname.
ARG COMPAT_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="${VERSION}" && packaging/lay-out.sh /out

# The broker, with the shell, scripts and tool names of Kafka's images. It has no
# ENTRYPOINT, because Testcontainers and init containers replace only the command.
FROM ${COMPAT_IMAGE} AS compat
COPY --from=build /out/broker/ /
COPY --from=build /out/compat/ /
ENV HIGHWATER_CONTAINER=true \
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/kafka/bin
USER 1000:0
WORKDIR /var/lib/kafka
VOLUME /var/lib/kafka/data
EXPOSE 9092 9404
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["/usr/local/libexec/health"]
CMD ["/etc/kafka/docker/run"]

# The broker alone. The last stage is the one that is built by default.
FROM ${RUNTIME_IMAGE} AS broker
COPY --from=build /out/broker/ /
ENV HIGHWATER_CONTAINER=true \
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
USER 1000:0
WORKDIR /var/lib/kafka
VOLUME /var/lib/kafka/data
EXPOSE 9092 9404
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["/usr/local/bin/broker", "health"]
ENTRYPOINT ["/usr/local/bin/broker"]
CMD ["serve"]
