ARG BUILD_IMAGE=golang:1.26
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="${VERSION}"
# Group 0 may write too, because OpenShift runs an arbitrary uid in that group.
RUN mkdir -p /volume/data && chmod 0775 /volume/data

FROM ${RUNTIME_IMAGE}
COPY --from=build /src/bin/broker /usr/local/bin/broker
COPY --from=build /src/config/container.properties /etc/highwater/server.properties
COPY --from=build --chown=1000:0 /volume/ /var/lib/kafka/
USER 1000:0
# From here the default ./data is the volume, whichever settings file is used.
WORKDIR /var/lib/kafka
VOLUME /var/lib/kafka/data
EXPOSE 9092 9404
ENTRYPOINT ["/usr/local/bin/broker"]
CMD ["serve", "/etc/highwater/server.properties"]
