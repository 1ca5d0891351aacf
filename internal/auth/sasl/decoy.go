package sasl

import (
	"bytes"
	"crypto/sha256"
	"math/big"
	"math/rand/v2"

	"highwater/internal/auth"
)

const (
	// With no user to imitate, a decoy looks like the first that would be made.
	defaultIterations = 4096
	defaultSaltBytes  = 32

	// Kafka's tools write a random number of this many bits as their salt, in base 36.
	javaSaltBits   = 130
	javaSaltDigits = "0123456789abcdefghijklmnopqrstuvwxyz"
)

// decoy returns what an unknown user is told, the same at every try. Each tool
// has its own form of salt and number of iterations, so it imitates a real user's.
func decoy(users Users, name, mechanism string) auth.Credential {
	random := rand.NewChaCha8([sha256.Size]byte(sign(sha256.New, users.Secret(), mechanism+" "+name)))
	model, ok := users.Sample(mechanism, uint32(random.Uint64()))
	if !ok {
		model = auth.Credential{Salt: make([]byte, defaultSaltBytes), Iterations: defaultIterations}
	}
	salt := make([]byte, max(len(model.Salt), sha256.Size))
	_, _ = random.Read(salt) // It never fails.
	if len(bytes.Trim(model.Salt, javaSaltDigits)) > 0 {
		return auth.Credential{Salt: salt[:len(model.Salt)], Iterations: model.Iterations}
	}
	n := new(big.Int).SetBytes(salt)
	return auth.Credential{Salt: n.Rsh(n, uint(8*len(salt)-javaSaltBits)).Append(nil, len(javaSaltDigits)), Iterations: model.Iterations}
}
