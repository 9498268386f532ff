# The room of sim_new_cell.yaml. cell.yaml explains every key.
format: 1
seed: 7
