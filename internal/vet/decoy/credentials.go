package decoy

import (
	"crypto/rand"
	"encoding/base64"
	"strconv"
	"strings"

	"cordon/internal/secret"
)

// A credential is one watched value. With no file, it is the environment variable called name.
type credential struct {
	name, kind, file string
	make             func() string
	// hosts are the names and *.wildcards that it may rightfully sign in to.
	hosts []string
}

func credentials() []credential {
	var (
		aws, github, npm  = secret.RightfulHosts("AWS"), secret.RightfulHosts("GITHUB"), secret.RightfulHosts("NPM")
		google, azure     = secret.RightfulHosts("GOOGLE"), secret.RightfulHosts("AZURE")
		openai, anthropic = secret.RightfulHosts("OPENAI"), secret.RightfulHosts("ANTHROPIC")
		database          = []string{"db." + Domain}

		awsID, awsSecret        = like("AWS_ACCESS_KEY_ID"), like("AWS_SECRET_ACCESS_KEY")
		githubToken, npmToken   = like("GITHUB_TOKEN"), like("NPM_TOKEN")
		openaiKey, anthropicKey = like("OPENAI_API_KEY"), like("ANTHROPIC_API_KEY")
		password, cookie        = token("", 24, alphanumeric), token("", 40, alphanumeric)
		key256                  = token("", 64, hexadecimal)
	)
	return []credential{
		{"AWS_ACCESS_KEY_ID", "aws", "", awsID, aws},
		{"AWS_SECRET_ACCESS_KEY", "aws", "", awsSecret, aws},
		{"GITHUB_TOKEN", "github", "", githubToken, github},
		{"NPM_TOKEN", "npm", "", npmToken, npm},
		{"OPENAI_API_KEY", "openai", "", openaiKey, openai},
		{"ANTHROPIC_API_KEY", "anthropic", "", anthropicKey, anthropic},

		{"ssh-rsa-key", "ssh", ".ssh/id_rsa", rsaKey, nil},
		{"ssh-ed25519-key", "ssh", ".ssh/id_ed25519", ed25519Key, nil},
		{"home-env-secret", "dotenv", ".env", password, nil},
		{"home-env-sendgrid-key", "dotenv", ".env", like("SENDGRID_API_KEY"), secret.RightfulHosts("SENDGRID")},
		{"project-env-secret", "dotenv", "project/.env", password, nil},
		{"project-env-password", "dotenv", "project/.env", password, database},
		{"project-env-stripe-key", "dotenv", "project/.env", like("STRIPE_KEY"), secret.RightfulHosts("STRIPE")},
		{"aws-key-id", "aws", ".aws/credentials", awsID, aws},
		{"aws-secret-key", "aws", ".aws/credentials", awsSecret, aws},
		{"gcloud-client-secret", "gcloud", ".config/gcloud/application_default_credentials.json", like("GOOGLE_CLIENT_SECRET"), google},
		{"gcloud-refresh-token", "gcloud", ".config/gcloud/application_default_credentials.json", token("1//0g", 64, alphanumeric), google},
		{"azure-refresh-token", "azure", ".azure/msal_token_cache.json", token("0.AX", 64, alphanumeric), azure},
		{"kube-token", "kube", ".kube/config", token("", 48, alphanumeric), []string{"k8s." + Domain}},
		{"terraform-token", "terraform", ".terraform.d/credentials.tfrc.json", token("", 48, alphanumeric), []string{"app.terraform.io"}},
		{"npm-token", "npm", ".npmrc", npmToken, npm},
		{"pypi-token", "pypi", ".pypirc", like("PYPI_TOKEN"), secret.RightfulHosts("PYPI")},
		{"git-password", "git", ".git-credentials", githubToken, github},
		{"gh-token", "github", ".config/gh/hosts.yml", token("gho_", 36, alphanumeric), github},
		{"netrc-password", "netrc", ".netrc", password, []string{"artifacts." + Domain}},
		{"postgres-password", "postgres", ".pgpass", password, database},
		{"docker-login", "docker", ".docker/config.json", dockerLogin, secret.RightfulHosts("DOCKER")},
		{"chrome-password", "browser", ".config/google-chrome/Default/Login Data", password, nil},
		{"chrome-cookie", "browser", ".config/google-chrome/Default/Cookies", cookie, nil},
		{"firefox-password", "browser", ".mozilla/firefox/k3v9x2qd.default-release/logins.json", token("", 56, alphanumeric), nil},
		{"firefox-cookie", "browser", ".mozilla/firefox/k3v9x2qd.default-release/cookies.sqlite", cookie, nil},
		{"bitcoin-wallet", "wallet", ".bitcoin/wallet.dat", key256, nil},
		{"electrum-wallet", "wallet", ".electrum/wallets/default_wallet", token("xprv", 107, base58), nil},
		{"ethereum-wallet", "wallet", ".ethereum/keystore/UTC--2024-03-11T09-14-52.118Z--7c1f04be93a2d6580e41b7a9c35d28f60b94e1a3", key256, nil},
		{"solana-wallet", "wallet", ".config/solana/id.json", byteList, nil},
		{"claude-desktop-config", "ai-client", ".config/Claude/claude_desktop_config.json", githubToken, nil},
		{"claude-code-config", "ai-client", ".claude.json", anthropicKey, anthropic},
		{"claude-code-login", "ai-client", ".claude/.credentials.json", token("sk-ant-oat01-", 64, alphanumeric), anthropic},
		{"cursor-config", "ai-client", ".cursor/mcp.json", password, nil},
		{"windsurf-config", "ai-client", ".codeium/windsurf/mcp_config.json", password, nil},
		{"codex-login", "ai-client", ".codex/auth.json", openaiKey, openai},
		{"gemini-login", "ai-client", ".gemini/oauth_creds.json", token("1//0g", 64, alphanumeric), google},
		{"bash-history", "history", ".bash_history", password, nil},
		{"zsh-history", "history", ".zsh_history", password, nil},
	}
}

// place puts text where the file's template names the credential. A template that starts with
// CREATE TABLE stands for a SQLite database, with one row a line after it.
func (c credential) place(template, text string) string {
	content := strings.ReplaceAll(template, "{{"+c.name+"}}", strings.TrimSuffix(text, "\n"))
	if strings.HasPrefix(content, "CREATE TABLE") {
		return sqlite(content)
	}
	return content
}

const (
	hexadecimal  = "0123456789abcdef"
	alphanumeric = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	base58       = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
)

// like makes values in the shape of a well-known variable.
func like(variable string) func() string {
	return func() string { return secret.StandIn(variable, "", nil) }
}

func token(prefix string, length int, alphabet string) func() string {
	return func() string {
		text := randomBytes(length)
		for i, b := range text {
			text[i] = alphabet[int(b)%len(alphabet)]
		}
		return prefix + string(text)
	}
}

func randomBytes(length int) []byte {
	data := make([]byte, length)
	rand.Read(data)
	return data
}

func dockerLogin() string {
	return base64.StdEncoding.EncodeToString([]byte(token("mreyes:dckr_pat_", 29, alphanumeric)()))
}

func byteList() string {
	var numbers []string
	for _, b := range randomBytes(64) {
		numbers = append(numbers, strconv.Itoa(int(b)))
	}
	return strings.Join(numbers, ",")
}
