"""One gate run: select, measure, decide, seal, plan, publish."""
