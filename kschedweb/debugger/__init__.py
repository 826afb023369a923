"""The Cycle screen: any past decision, and the live stepper."""
