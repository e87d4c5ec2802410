.PHONY: demo demo-fleet test test-services test-long lint image generate bench fuzz

demo: ## Act the loop out in a throwaway cluster. KEEP=1 leaves a shell open there.
	@scripts/demo $(if $(KEEP),shell)

demo-fleet: ## Two clusters that share what they learn through Hindsight.
	@scripts/demo-fleet

bench: ## The gate beside OPA and a webhook that does nothing. BENCH=large, operator, files or recall for the others.
	@scripts/bench $(BENCH)

fuzz: ## Every reader of users' text, for FUZZ_SECONDS each.
	@scripts/fuzz $(FUZZ_SECONDS)

test: ## The quick tests, those on a real cluster included.
	@scripts/test quick

test-services: ## The tests with the real Hindsight, llama.cpp and Chromium, and the types of the Python scripts.
	@scripts/lint types
	@scripts/test services --test-threads 1

test-long: ## Every seed of the simulations, the slow faults, and two clusters.
	@scripts/test long

lint: ## Formatting, clippy, the chart, the scripts, the workflows and the generated files.
	@scripts/lint

image: ## target/precedent-image.tar, tagged localhost/precedent:dev.
	@scripts/install-tools image
	@scripts/build-image release target/precedent-image.tar

generate: ## The resource definitions, the manifests and the command reference.
	@scripts/install-tools helm
	@scripts/generate
