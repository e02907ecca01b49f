"""The portable runtime: OpenVINO, in bfloat16 where the CPU has it and in float32 elsewhere."""
