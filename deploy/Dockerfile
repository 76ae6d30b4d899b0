# From the repository's root: docker build -f deploy/Dockerfile -t gnista .
FROM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=source
RUN CGO_ENABLED=0 go build -trimpath -o /out/ \
    -ldflags "-s -w -X github.com/gnista-io/gnista/internal/version.release=${VERSION}" \
    ./cmd/driver ./cmd/master ./cmd/worker

# Alpine brings root certificates, and a shell and wget for health checks.
FROM alpine:3.22
RUN adduser -D -u 10001 -h /var/lib/gnista gnista
COPY --from=build /out/ /usr/local/bin/
USER 10001:10001
WORKDIR /var/lib/gnista
CMD ["driver", "--help"]
