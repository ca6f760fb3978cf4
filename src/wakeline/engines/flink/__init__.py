"""The engine for more than one machine.

It works in rounds, as the local engine does. In the Flink job, readers poll the feeds, one keyed operator runs each
stage, and a record is a batch of Arrow data. A conductor in the first reader keeps time and starts the rounds.
The user's process is the client: it adds up the tasks' reports, asks for checkpoints, and commits.
"""
