export CGO_ENABLED = 0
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
	go test ./...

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
.PHONY: accuracy-advisories bench-scan
accuracy: accuracy-advisories
accuracy-advisories:
	go run ./bench/advisories $(DATA)
bench: bench-scan
bench-scan:
	go run ./bench/scan $(DATA)
