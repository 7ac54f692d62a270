"""Learns an MDP from a trace file with AALpy.  Usage: aalpy_peer.py TRACES EPSILON INPUT OUTPUT

Prints the number of states, and the probability that the first step on INPUT gives OUTPUT.
"""

import sys

from aalpy.learning_algs import run_Alergia
from aalpy.utils.DataHandler import IODelimiterTokenizer

if __name__ == "__main__":
    traces, epsilon, first_input, output = sys.argv[1:]
    learned = run_Alergia(IODelimiterTokenizer().tokenize_data(traces), automaton_type="mdp", eps=float(epsilon))
    first_step = learned.initial_state.transitions[first_input]
    print(len(learned.states), sum(p for state, p in first_step if state.output == output))
