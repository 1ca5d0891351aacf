VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

BUILD_FLAGS = -trimpath -ldflags '-s -w -X highwater/internal/cli.version=$(VERSION)'

LINTER_VERSION := v2.15.0
LINTER := .cache/golangci-lint-$(LINTER_VERSION)/golangci-lint

RUFF_VERSION := 0.17.8
RUFF := .cache/ruff-$(RUFF_VERSION)/bin/ruff

# What Go's own tools skip: hidden directories and testdata.
FIND = find . \( -name '.?*' -o -name testdata \) -prune -o
MODULES = $(dir $(shell $(FIND) -name go.mod -print))

.PHONY: build install dist run test race lint interop conformance test-image test-deploy test-release test-page test-abuse test-upgrade test-franz-go screenshot bench simulate chaos fuzz docs promise

# A static binary in bin/broker.
build:
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/broker ./cmd/broker

# The same in $GOBIN, or else ~/go/bin.
install:
	CGO_ENABLED=0 go install $(BUILD_FLAGS) ./cmd/broker

# Reproducible archives for Linux and macOS, and their checksums, in dist/.
dist:
	packaging/dist.sh '$(VERSION)'

# make run ARGS=config/node1.properties
run: build
	exec bin/broker serve $(ARGS)

test:
	go test ./...

# The race detector needs a C compiler. It gets one processor per package: the
# timers of a synctest bubble share one detector context, and two that fire at
# once crash it (golang/go#78156). Races are found by ordering, not by overlap.
race:
	CGO_ENABLED=1 go test -race -cpu 1 -timeout 30m ./...

# gofmt, go vet and golangci-lint, on every module in the tree; ruff on the Python.
lint: $(LINTER) $(RUFF)
	$(RUFF) check --no-cache test/interop/python
	$(RUFF) format --no-cache --diff test/interop/python
	@unformatted=$$($(FIND) -name '*.go' -exec gofmt -l {} +) || exit 1; \
	if [ -n "$$unformatted" ]; then echo "gofmt would change:"; echo "$$unformatted"; exit 1; fi
	@for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go vet ./... && '$(CURDIR)/$(LINTER)' run --allow-serial-runners --config '$(CURDIR)/.golangci.yml' ./...) || exit 1; \
	done

$(LINTER):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

$(RUFF):
	python3 -m venv --clear $(dir $(@D))
	$(@D)/pip install --quiet --disable-pip-version-check ruff==$(RUFF_VERSION)

# Real clients and applications against real processes. Needs kcat, jq, a JDK 17, Maven,
# Python 3.11, Node.js, npm and PostgreSQL's server.
interop: build
	HIGHWATER_BROKER='$(CURDIR)/bin/broker' test/interop/run.sh

# The same requests to Apache Kafka and to us, with the replies compared. Needs a JDK 17 and Maven.
# CONFORMANCE holds flags: make conformance CONFORMANCE='-run TestFetch -seeds 100'
conformance: build
	cd test/conformance && HIGHWATER_BROKER='$(CURDIR)/bin/broker' go test -tags conformance -count=1 -timeout 30m $(CONFORMANCE)

# Both container images, built and run with buildah. Needs root or sudo, kcat and iproute2.
test-image:
	test/image/run.sh

# Each file under deploy/, by its own validator. Needs promtool and systemd-analyze.
test-deploy:
	go test -C test/deploy/validators -count=1 .

# make dist and make install, in clones of the last commit. Needs kcat.
test-release:
	go test -count=1 -timeout 30m -tags packaging ./test/release

# The status page in headless Chromium, which is on the PATH or named in $CHROMIUM.
# Pictures of each view go to .cache/screenshots.
test-page:
	go test -count=1 -tags browser ./test/page/browser -screenshots '$(CURDIR)/.cache/screenshots'

# Ill-behaved clients against a real process on loopback, which must stay under 300 MiB. Linux only.
test-abuse:
	go test -count=1 -v -tags abuse ./test/abuse

# This release and a stand-in for the next, rolled forward and back under load.
test-upgrade:
	go test -count=1 -v -tags upgrade ./test/process -run '^TestUpgrades$$'

# franz-go's own integration tests, in a network namespace that has loopback alone.
# Needs Linux and iproute2. The baseline: make test-franz-go FRANZ=-kafka
test-franz-go:
	test/franzgo/run.sh $(FRANZ)

# Renews the README's picture.
screenshot: test-page
	cp .cache/screenshots/partition-light-1100.png docs/status-page.png

# BENCH holds the benchmark's flags: make bench BENCH=-h
bench: build
	HIGHWATER_BROKER='$(CURDIR)/bin/broker' go run ./bench $(BENCH)

# Faults on fake time, one run for each seed: make simulate SEEDS=1-2000
SEEDS ?= 1-150
simulate:
	go test ./test/sim -count=1 -v -timeout 0 -run '^TestSeeds$$' -seeds '$(SEEDS)'

# Faults against real processes, on Linux: make chaos CHAOS='-for 10m -seed 3'
chaos: build
	HIGHWATER_BROKER='$(CURDIR)/bin/broker' go run ./test/chaos $(CHAOS)

# Each fuzz target whose name matches FUZZ, in turn: make fuzz FUZZ=Batch FUZZTIME=5m
FUZZTIME ?= 30s
fuzz:
	test/fuzz.sh '$(FUZZTIME)' '$(FUZZ)'

# Rewrites what the manual takes from the code: the settings, and the tables of APIs.
docs:
	go test ./config ./internal/server/api -count=1 -run Manual -update

# Adds new settings, flags, metrics, routes, API versions and stored fields to the lists in test/promise.
promise:
	go test -count=1 ./config ./internal/cli ./internal/console ./internal/liveconfig ./internal/metadata \
		./internal/quorum ./internal/server/api ./test/scenario -run Promised -promise
