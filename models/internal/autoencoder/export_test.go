package autoencoder

// Reconstruct sets dst, which may be x itself, to the network's output for x.
func (m *Model) Reconstruct(dst, x []float32) { m.network.Run(dst, x) }
