"""The steps of a job. They know no engine, file or socket."""
