"""The stages that make skills, in order: measure, synth, repair, distill."""
