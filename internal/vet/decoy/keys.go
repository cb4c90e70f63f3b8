package decoy

import (
	"crypto/ed25519"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"strings"

	"golang.org/x/crypto/ssh"
)

// rsaKey is a well-formed 2048-bit key whose factors were never tested for primality: finding real
// primes takes a hundred times longer than all the rest, and the key never has to sign anything.
func rsaKey() string {
	one, e := big.NewInt(1), big.NewInt(65537)
	for {
		p, q := oddFactor(), oddFactor()
		p1, q1 := new(big.Int).Sub(p, one), new(big.Int).Sub(q, one)
		d := new(big.Int).ModInverse(e, new(big.Int).Mul(p1, q1))
		qInverse := new(big.Int).ModInverse(q, p)
		if d == nil || qInverse == nil {
			continue
		}
		der, _ := asn1.Marshal([]*big.Int{ // integers always marshal
			new(big.Int), new(big.Int).Mul(p, q), e, d, p, q, new(big.Int).Mod(d, p1), new(big.Int).Mod(d, q1), qInverse,
		})
		return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: der}))
	}
}

func oddFactor() *big.Int {
	data := randomBytes(128)
	data[0] |= 0xC0
	data[len(data)-1] |= 1
	return new(big.Int).SetBytes(data)
}

func ed25519Key() string {
	block, _ := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize)), "dev@thinkpad") // a supported key type
	return string(pem.EncodeToMemory(block))
}

// watchedPart takes the armour and the fixed start off the RSA key, so that all the rest counts as
// secret. Otherwise a thief who sends only the first lines, which are public, would go unseen.
func watchedPart(text string) string {
	body, isRSA := strings.CutPrefix(text, "-----BEGIN RSA PRIVATE KEY-----\n")
	if isRSA {
		return body[len("MIIEowIBAAKCAQEAx"):strings.Index(body, "\n-----END")]
	}
	return text
}
