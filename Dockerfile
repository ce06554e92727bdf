# GO_IMAGE needs Go, gcc and Debian's CA certificates.
ARG GO_IMAGE=golang:1.27

FROM ${GO_IMAGE} AS build
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN scripts/build-release /image/usr/local/bin/freshet
RUN scripts/gather-licences /image/usr/share/doc/freshet/third-party ca-certificates
# All else that the program needs. Time zones and the DNS resolver are inside it.
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d -m 700 /owned/data /owned/backup \
 && echo 'freshet:x:65532:65532::/data:/sbin/nologin' >/image/etc/passwd \
 && echo 'freshet:x:65532:' >/image/etc/group

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /owned/ /
USER 65532:65532
# Listening on all addresses, the server does not start without FRESHET_PASSWORD.
ENV PATH=/usr/local/bin FRESHET_DATA=/data FRESHET_LISTEN=0.0.0.0:5432 FRESHET_HTTP=0.0.0.0:8432
VOLUME /data
EXPOSE 5432 8432
HEALTHCHECK --interval=10s --timeout=6s --start-period=60s CMD ["freshet", "health"]
ENTRYPOINT ["freshet"]
CMD ["serve"]
