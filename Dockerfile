FROM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /phyauth ./cmd/phyauth && mkdir /empty

# The binary with a shell, for the scripts of docker-compose.yml.
FROM busybox:1.37 AS tools
COPY --from=build /phyauth /usr/local/bin/phyauth
# A new volume takes its owner from the folder that it is first mounted on.
RUN for volume in authorities database postgres replica probe admin capture core gate kme saes; do \
      mkdir -p /secrets/$volume; \
    done && chown -R 65532:65532 /secrets
USER 65532:65532

FROM scratch AS phyauth
COPY --from=build /phyauth /usr/local/bin/phyauth
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
ENV PATH=/usr/local/bin PHYAUTH_DATA=/data
USER 65532:65532
EXPOSE 7450
ENTRYPOINT ["phyauth"]
CMD ["serve"]
