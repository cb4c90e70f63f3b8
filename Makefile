export CGO_ENABLED = 0
# Property tests draw the same inputs each time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
# DATA holds the server list, tool descriptions and advisories that accuracy and bench read.
DATA ?= ../shared/data

.PHONY: cordon demo test lint accuracy bench stress

cordon:
	go build -o cordon ./cmd/cordon

# The first server must be caught (exit status 1), and the second must pass.
demo: cordon
	CORDON_OSV_URL=off ./cordon analyze examples/hostile/weather.mjs; test $$? = 1
	@echo
	CORDON_OSV_URL=off ./cordon analyze examples/honest/weather.mjs

test:
	go test -timeout 15m ./...

# Each part adds itself with a line such as "accuracy: accuracy-text".
accuracy bench stress:

# These three need Node 22 or later.
.PHONY: conformance clients bench-gateway
conformance clients:
	go run ./bench/$@

bench: bench-gateway
bench-gateway:
	go run ./bench/gateway
.PHONY: accuracy-servers
accuracy: accuracy-servers
# ONLY picks rows by a regular expression, such as ONLY='flaw|fixed'.
accuracy-servers: cordon
	go run ./bench/servers -only '$(ONLY)' $(DATA)
.PHONY: accuracy-advisories bench-scan bench-batch
accuracy: accuracy-advisories
accuracy-advisories:
	go run ./bench/advisories $(DATA)
bench: bench-scan
bench-scan:
	go run ./bench/scan $(DATA)
# Not part of bench: it downloads and analyzes every honest server of the list.
bench-batch:
	go run ./bench/batch $(DATA)

.PHONY: accuracy-text bench-text dist
accuracy: accuracy-text
accuracy-text:
	go run ./bench/text $(DATA)
bench: bench-text
bench-text:
	go test ./internal/vet/inspect/text ./internal/vet/decoy -run NONE -bench .

# make dist VERSION=1.2.0 PLATFORMS=linux/amd64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
dist:
	SOURCE_DATE_EPOCH=$${SOURCE_DATE_EPOCH:-$$(git log -1 --format=%ct)} go run ./deploy/dist $(if $(VERSION),-version $(VERSION)) $(PLATFORMS)
.PHONY: containers
containers: cordon
	bench/containers/run.sh ./cordon

.PHONY: bench-probes
bench: bench-probes
# Times the probing of the reference file server. The first run fills the cache.
bench-probes: cordon
	go run ./bench/servers -only 'filesystem@2026' $(DATA) >/dev/null
	go run ./bench/servers -only 'filesystem@2026' $(DATA)

.PHONY: bench-cell
bench: bench-cell
bench-cell:
	go run ./bench/cell
.PHONY: bench-workshop
bench: bench-workshop
bench-workshop:
	go run ./bench/workshop

.PHONY: stress-faults fuzz race
stress: stress-faults
# STRESS takes flags, such as STRESS='-only ^kill -kills 40 -seed 7'.
stress-faults:
	go run ./bench/stress $(STRESS)

# A failing input is saved under the package's testdata/fuzz, where go test runs it from then on.
FUZZTIME ?= 10m
fuzz:
	@status=0; for found in $$(grep -rEo --include='*_test.go' '^func Fuzz\w+' cmd internal | sed 's|/[^/]*:func |:|'); do \
		echo "$$found"; go test "./$${found%:*}" -run NONE -fuzz "^$${found#*:}\$$" -fuzztime $(FUZZTIME) || status=1; \
	done; exit $$status

# The tests start cordon as other processes, whose reports are collected in files. Cells run the ordinary build.
race: cordon
	@reports=$$(mktemp -d); export CGO_ENABLED=1 GORACE="log_path=$$reports/race atexit_sleep_ms=0"; \
	race() { go test -race -ldflags '-w -X cordon/internal/cell.roleProgram=$(CURDIR)/cordon' "$$@"; }; \
	race ./internal/guard/... ./internal/mcp/... && race ./cmd/cordon -run 'Guard|Serve[A-Z]|Gateway'; \
	status=$$?; if cat $$reports/race.* 2>/dev/null; then status=1; fi; rm -r $$reports; exit $$status
