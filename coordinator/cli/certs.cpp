// A private certificate authority, and certificates for servers from it.

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <assent/io/private_file.h>
#include <assent/rpc/messages.h>

#include "options.h"
#include "program.h"

namespace assent::cli {
namespace {

namespace fs = std::filesystem;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

constexpr int authority_days = 3650;

struct CertsFlags {
  fs::path dir = "assent-certs";
  std::string name = "server";
  std::vector<std::string> hosts;
  int days = 825;
};

struct Identity {
  Key key{nullptr, EVP_PKEY_free};
  Certificate certificate{nullptr, X509_free};
};

void check_made(bool succeeded) {
  if (!succeeded) refuse("OpenSSL could not make the certificate");
}

std::string alternative_name(const std::string& host) {
  const std::unique_ptr<ASN1_OCTET_STRING, decltype(&ASN1_OCTET_STRING_free)> number{
      a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free};
  if (number) return "IP:" + host;
  const auto is_allowed = [](unsigned char c) {
    return absl::ascii_isalnum(c) || std::string_view{"-_.*"}.find(static_cast<char>(c)) < 4;
  };
  if (host.empty() || !std::ranges::all_of(host, is_allowed))
    refuse("{} is not a host name or an IP address; leave out any port", text::quoted(host));
  return "DNS:" + host;
}

/// With no issuer, it signs itself.
Identity issue(const std::string& name, int days, const Identity* issuer,
               std::vector<std::pair<int, std::string>> extensions) {
  Identity made{{EVP_EC_gen("P-256"), EVP_PKEY_free}, {X509_new(), X509_free}};
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> serial{BN_new(), BN_free};
  X509* const subject = made.certificate.get();
  const Identity& signer = issuer == nullptr ? made : *issuer;
  check_made(made.key && subject != nullptr && serial &&
             X509_set_version(subject, X509_VERSION_3) == 1 &&
             BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
             BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(subject)) != nullptr &&
             // From a day ago, for machines whose clocks are behind.
             X509_time_adj_ex(X509_getm_notBefore(subject), -1, 0, nullptr) != nullptr &&
             X509_time_adj_ex(X509_getm_notAfter(subject), days, 0, nullptr) != nullptr &&
             X509_NAME_add_entry_by_txt(X509_get_subject_name(subject), "CN", MBSTRING_UTF8,
                                        reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                                        -1, 0) == 1 &&
             X509_set_issuer_name(subject, X509_get_subject_name(signer.certificate.get())) == 1 &&
             X509_set_pubkey(subject, made.key.get()) == 1);

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), subject, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension{
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free};
    check_made(extension && X509_add_ext(subject, extension.get(), -1) == 1);
  }
  check_made(X509_sign(subject, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

fs::path with_suffix(fs::path stem, const char* suffix) {
  return stem += suffix;
}

void save(const Identity& identity, const fs::path& stem) {
  io::PrivateFile key{with_suffix(stem, ".key")};
  io::PrivateFile certificate{with_suffix(stem, ".pem")};
  certificate.check_is_new();
  const auto write = [](io::PrivateFile& file, absl::FunctionRef<int(BIO*)> print) {
    const Buffer buffer{BIO_new(BIO_s_mem()), BIO_free};
    check_made(buffer && print(buffer.get()) == 1);
    char* bytes = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(buffer.get(), &bytes));
    file.write({bytes, size});
    file.publish();
  };
  write(key, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  write(certificate, [&](BIO* out) { return PEM_write_bio_X509(out, identity.certificate.get()); });
  fs::permissions(with_suffix(stem, ".pem"), fs::perms::group_read | fs::perms::others_read,
                  fs::perm_options::add);
}

Identity load_or_make_authority(const fs::path& stem) {
  if (!fs::exists(with_suffix(stem, ".pem"))) {
    Identity made = issue("Assent authority", authority_days, nullptr,
                          {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                           {NID_key_usage, "critical,keyCertSign"}});
    save(made, stem);
    return made;
  }
  const Buffer key{BIO_new_file(with_suffix(stem, ".key").c_str(), "r"), BIO_free};
  const Buffer certificate{BIO_new_file(with_suffix(stem, ".pem").c_str(), "r"), BIO_free};
  Identity found;
  if (key) found.key.reset(PEM_read_bio_PrivateKey(key.get(), nullptr, nullptr, nullptr));
  if (certificate)
    found.certificate.reset(PEM_read_bio_X509(certificate.get(), nullptr, nullptr, nullptr));
  if (!found.key || !found.certificate ||
      X509_check_private_key(found.certificate.get(), found.key.get()) != 1)
    refuse("cannot sign: {0}.key is missing, or is not the key of {0}.pem",
           text::printable(stem.string()));
  return found;
}

int make_certs(const CertsFlags& flags) {
  if (!rpc::check_name(flags.name) || flags.name == "ca")
    refuse("--name must be a plain word, and not ca");
  std::string names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  for (const std::string& host : flags.hosts) names += ',' + alternative_name(host);

  const Identity authority = load_or_make_authority(flags.dir / "ca");
  save(issue(flags.name, flags.days, &authority,
             {{NID_basic_constraints, "critical,CA:FALSE"},
              {NID_key_usage, "critical,digitalSignature"},
              {NID_ext_key_usage, "serverAuth,clientAuth"},
              {NID_subject_alt_name, names}}),
       flags.dir / flags.name);
  fmt::print(
      "Give servers:             --tls-cert {0}.pem --tls-key {0}.key\n"
      "Give clients and stores:  --tls-ca {1}.pem\n"
      "Keep {1}.key away from all of them. It is only for making more certificates.\n",
      (flags.dir / flags.name).string(), (flags.dir / "ca").string());
  return EXIT_SUCCESS;
}

}  // namespace

void add_certs(Program& program) {
  auto& flags = program.make<CertsFlags>();
  CLI::App& app = program.command(program.root(), "certs",
                                  "Make a certificate for TLS, and an authority if there is none",
                                  [&] { return make_certs(flags); });
  app.add_option("hosts", flags.hosts,
                 "The names and addresses that clients dial, besides loopback")
      ->type_name("HOST")
      ->default_str("");
  add_path(app, "--dir", flags.dir, "Where the files go")->type_name("DIR");
  app.add_option("--name", flags.name, "What to call the certificate's files")->type_name("NAME");
  app.add_option("--days", flags.days, "How long it lasts")
      ->type_name("N")
      ->check(CLI::Range(1, authority_days));
}

}  // namespace assent::cli
