"""twinseek beside its peers on the speed corpus. docs/speed.md gives the method."""
