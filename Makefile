# Any Go from 1.21 on fetches this toolchain by itself.
export GOTOOLCHAIN := go1.27.3
export GOFLAGS := -trimpath

.PHONY: run demo build test race fuzz lint interop bench expected dist dist-check image-check clean prerequisites

# Serve on 127.0.0.1:5432 from ./freshet-data. ARGS adds flags.
run: build
	bin/freshet serve $(ARGS)

demo: build
	bin/freshet demo $(ARGS)

build: prerequisites
	go build -o bin/freshet .

# Needs only Go and a C compiler.
test: prerequisites
	go test ./...

# The packages whose tests run sessions, commits and streams at once, under the race detector.
race: prerequisites
	go test -race -timeout 60m -skip 'FailingEach|PowerCut' \
		./storage/... ./sql ./sql/run ./sql/exec ./sql/segment ./sql/system ./server/... ./streams/... ./external/... ./internal/memory

# Each fuzz target in turn, for FUZZ_TIME (2m). ARGS is a pattern that picks some.
fuzz: prerequisites
	scripts/fuzz $(ARGS)

# Under -trimpath, Go's cache may point the linter at the cgo files of another checkout.
lint: prerequisites
	GOFLAGS= "$$(scripts/install-linter)" run ./...

# The tests whose names start with TestInterop, against real PostgreSQL, MySQL, MariaDB, librdkafka and Chromium,
# and the applications that docs/connecting.md lists.
interop: prerequisites
	scripts/install-postgres
	scripts/install-mysql
	scripts/install-debian chromium mariadb-server kcat default-jdk-headless libpostgresql-jdbc-java \
		ruby ruby-activerecord ruby-pg
	for language in node python go; do scripts/install-applications $$language || exit; done
	go test -count=1 -tags interop -timeout 30m -run '^TestInterop' ./...

# Rewrite the expected output in sql/testdata/postgres from real PostgreSQL.
# FILE=name picks one script. PORT=n uses the PostgreSQL that already runs on that loopback port.
expected: prerequisites
	ORACLE_PORT=$(PORT) go test -count=1 -tags interop ./internal/testkit/sqltest \
		-run '^TestInteropOracle$$$(if $(FILE),/^$(basename $(notdir $(FILE)))$$)' -rewrite

# Measure Freshet beside PostgreSQL 18, which it installs. ARGS picks workloads and adds flags: try ARGS=--help.
bench: build
	go run ./bench/versus $(ARGS)

# An archive for this system, and its checksum, in dist/.
dist: prerequisites
	scripts/dist

# Runs the demo outside the checkout: from that archive, and after `go install` of the last commit.
dist-check: dist
	scripts/dist-check

# Builds the image and runs it, with Docker or else with buildah.
image-check:
	scripts/image-check

clean:
	rm -rf bin dist

prerequisites:
	@command -v go >/dev/null || { echo "Go is not on PATH: install it from https://go.dev/dl" >&2; exit 1; }
	@command -v "$$(go env CC)" >/dev/null || scripts/install-debian gcc libc6-dev
