"""What differs between running a job in this process and on Flink."""
