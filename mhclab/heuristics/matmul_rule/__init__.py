"""C[m, n] = A[m, k] · B[k, n], as CATLASS's dynamic matmul plans it. Start reading at selection.py."""
