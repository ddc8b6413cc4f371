.PHONY: bench bench-memory bench-modes bench-shapes bench-scale bench-function

# dlt is no requirement of ours, so it gets an environment of its own.
benchmarks/.work/dlt/installed: benchmarks/peers/requirements.txt | install
	@$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	@$(UV) pip install --quiet --compile-bytecode --python $(@D)/bin/python -r $<
	@touch $@

bench: install benchmarks/.work/dlt/installed ## Time 5 million rows beside Beam, dlt and DuckDB, into a full table, and with checks
	@$(BIN)/python -m benchmarks.peers_compared
	@$(BIN)/python -m benchmarks.full_table
	@$(BIN)/python -m benchmarks.checks

bench-shapes: install ## Time awkward files beside a clean one
	@$(BIN)/python -m benchmarks.shapes

bench-scale: install ## Time 50 million rows beside 5 million, and the planning pass
	@$(BIN)/python -m benchmarks.scale

bench-function: install ## Time the function's start and answers, the quick commands, and 1,000 small files
	@$(BIN)/python -m benchmarks.latency
	@$(BIN)/python -m benchmarks.many_feeds
	@$(BIN)/python -m benchmarks.burst

bench-memory: install ## Measure the memory for 5 million rejects, a long query, 5 million groups, a resend and an encrypted file
	@$(BIN)/python -m benchmarks.memory
	@$(BIN)/python -m benchmarks.resend
	@$(BIN)/python -m benchmarks.encrypted

bench-modes: install ## Time upsert and replace_group at 0.5 and 5 million rows, and a rebuild
	@$(BIN)/python -m benchmarks.modes
	@$(BIN)/python -m benchmarks.rebuild
