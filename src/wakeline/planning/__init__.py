"""The plan that users build, its steps, and how they are told apart and explained."""
