"""The process that holds MEOS. It imports the standard library and MEOS alone, so it starts and forks quickly."""
