# One target for each thing that a person does. `make help` lists them.

CARGO ?= cargo
XTASK = $(CARGO) run --locked --quiet --package xtask --

.PHONY: help test lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

test: ## Run the tests (needs Rust and a C compiler)
	CARGO='$(CARGO)' rust/test.sh

# Fails if mctiny with only the feature $(1) needs a crate whose name starts with one of $(2).
lacks = $(CARGO) tree --locked --package mctiny --no-default-features --features $(1) --edges normal --prefix none | \
  awk '/^($(2))/ { print "the feature $(1) alone needs " $$1; bad = 1 } END { exit bad || !NR }'

lint: ## Check formatting and lints, with warnings denied
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy --locked --package mctiny -- -D warnings
	$(CARGO) clippy --locked --package mctiny --no-default-features -- -D warnings
	$(CARGO) clippy --locked --package mctiny --no-default-features --features cli -- -D warnings
	$(CARGO) clippy --locked --package mctiny --no-default-features --features tunnel -- -D warnings
	$(call lacks,tunnel,clap|indicatif|signal-hook)
	$(call lacks,cli,quinn|mio)
	$(CARGO) clippy --locked --package mctiny-system --test system -- -D warnings
	$(CARGO) fmt --manifest-path rust/testkit/fuzz/Cargo.toml --check
	$(CARGO) clippy --locked --manifest-path rust/testkit/fuzz/Cargo.toml -- -D warnings
	$(CARGO) fmt --manifest-path rust/system/library/Cargo.toml --check
	$(CARGO) clippy --locked --release --manifest-path rust/system/library/Cargo.toml \
	  --target-dir target/tmp/library -- -D warnings
	shellcheck .ci/run $$(git ls-files '*.sh')

.PHONY: audit
audit: ## Check the dependencies' licences, duplicates and sources (needs cargo-deny)
	$(CARGO) deny --locked check --deny warnings licenses bans sources

.PHONY: test-oldest
test-oldest: ## Build everything with the oldest Rust that Cargo.toml allows (needs that Rust)
	rust/oldest.sh

.PHONY: asm
asm: ## Regenerate jasmin/asm (needs the Jasmin compiler)
	$(XTASK) asm

.PHONY: ct
ct: ## Check the kernels: constant time, safety, and assembly (needs Jasmin)
	$(XTASK) ct

.PHONY: proofs
proofs: ## Check the EasyCrypt proofs (needs EasyCrypt, Z3, CVC5 and Jasmin)
	$(XTASK) proofs

.PHONY: tamarin
tamarin: ## Prove the protocol's security lemmas (needs Tamarin and Maude)
	$(XTASK) tamarin --together

.PHONY: tamarin-hybrid
tamarin-hybrid: ## The same for the hybrid suite and pre-shared keys
	$(XTASK) tamarin --together --folder tamarin/hybrid

.PHONY: tamarin-session
tamarin-session: ## The same for sessions
	$(XTASK) tamarin --together --folder tamarin/session

.PHONY: tamarin-tunnel
tamarin-tunnel: ## The same for tunnels
	$(XTASK) tamarin --together --folder tamarin/tunnel

.PHONY: tamarin-export
tamarin-export: ## The same for exported keys
	$(XTASK) tamarin --together --folder tamarin/export

.PHONY: verify
verify: ## Check every claim with its tool, and write verify-record.json; ONLY='ct proofs' picks claims, CLEAN=1 reuses no earlier result
	$(if $(CLEAN),rm -rf target/kept)
	$(XTASK) verify $(ONLY)

.PHONY: verify-changed
SINCE ?= HEAD~1
verify-changed: ## Check the claims whose inputs have changed since the revision SINCE, where their tools are installed
	$(XTASK) verify --since '$(SINCE)'

.PHONY: controls
controls: ## Plant faults in a copy, and require that the right check fails; ONLY=axiom picks faults
	$(XTASK) faults $(ONLY)

.PHONY: fresh
fresh: ## Fail if an input of a claim has changed since verify-record.json was written
	$(XTASK) fresh

.PHONY: doctor
doctor: ## List the tools that make verify needs, and whether they are here
	$(XTASK) doctor

.PHONY: vectors
vectors: ## Regenerate vectors/ from the spec
	$(XTASK) vectors

.PHONY: test-system
test-system: ## Check the release binary under valgrind and qemu-user (names the packages it lacks)
	CARGO='$(CARGO)' rust/system/run.sh $(ONLY)

.PHONY: fuzz
SECONDS = 60
fuzz: ## Fuzz packet handling and file readers against the spec (needs cargo-fuzz)
	for target in server client sessions tunnels key_files records; do \
	  $(CARGO) fuzz run --fuzz-dir rust/testkit/fuzz --sanitizer none $$target -- \
	    -max_total_time=$(SECONDS) -max_len=2048 || exit; \
	done

.PHONY: manual
manual: ## Regenerate the man pages and shell completions in packaging/
	MCTINY_WRITE_MANUAL=1 $(CARGO) test --locked --package mctiny --lib manual::

.PHONY: dist
dist: ## Build the release archive and the .deb in target/dist (needs dpkg-dev)
	CARGO='$(CARGO)' packaging/dist.sh

.PHONY: test-dist
test-dist: ## Check the packages and run docs/deploy.md (needs root; names the packages it lacks)
	CARGO='$(CARGO)' packaging/test/run.sh $(ONLY)

.PHONY: test-kem
test-kem: ## Check the spec's KEM and our decapsulators on all of NIST's known answers, and against second libraries
	$(CARGO) test --locked --package mctiny-spec --test nist -- --ignored
	$(CARGO) test --locked --workspace --test driver -- --ignored decapsulation::
	for variant in $$(awk '/^mceliece/ { print $$1 }' spec/tests/nist-digests.txt); do \
	  $(CARGO) test --locked --package mctiny-spec --test second_opinion \
	    --features classic-mceliece-rust/$$variant || exit; \
	done

.PHONY: bench
bench: ## Measure the server (needs valgrind); SERVERS=path/to/mctiny-server compares with another, LIBMCELIECE=path/to/libmceliece.so with that library, ONLY=cpu,proved picks parts
	$(CARGO) bench --locked --package mctiny --bench server -- $(if $(ONLY),--only $(ONLY)) \
	  $(if $(LIBMCELIECE),--libmceliece '$(LIBMCELIECE)') $(SERVERS)

.PHONY: bench-client
bench-client: ## Measure the client on clean and impaired paths
	$(CARGO) bench --locked --package mctiny --bench client

.PHONY: parameters
parameters: ## Regenerate the table and the plot of docs/parameters.md
	$(XTASK) parameters

ifeq ($(origin PARAMS),command line)
  ifneq ($(filter-out custom,$(MAKECMDGOALS)),)
    $(error PARAMS takes no target: `make PARAMS=FILE` builds and tests the set)
  endif
  .DEFAULT_GOAL := custom
endif

# The file's name reaches the recipe through the environment, so that neither make nor the shell
# reads anything into it.
unexport PARAMS
.PHONY: custom
custom: export SET_FILE := $(value PARAMS)
custom: ## With PARAMS=FILE: build and check that set (needs the Jasmin compiler)
	$(XTASK) custom -- "$${SET_FILE:?give the set file as PARAMS=FILE}"

.PHONY: test-custom
test-custom: ## Build and check the example sets in docs/sets (needs the Jasmin compiler)
	for file in docs/sets/*.toml; do $(XTASK) custom "$$file" || exit; done
