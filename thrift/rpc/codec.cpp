#include <memory>

#include <assent/rpc/codec.h>

namespace assent::rpc {
namespace {

/// Thrift's objects allocate when they are made, so each thread keeps a set.
template <class Parts>
Parts& this_threads() {
  thread_local Parts parts;
  return parts;
}

}  // namespace

struct Encoder::Parts {
  std::shared_ptr<Sink> sink = std::make_shared<Sink>();
  Protocol protocol{sink};
};

Encoder::Encoder(std::string& out) : Encoder{out, this_threads<Parts>()} {}

Encoder::Encoder(std::string& out, Parts& parts) : sink_{*parts.sink}, protocol_{parts.protocol} {
  sink_.aim(out);
}

void Encoder::header(std::string_view method, TMessageType type, std::int32_t sequence) {
  protocol_.writeMessageBegin(std::string{method}, type, sequence);
}

void Encoder::Sink::spill() {
  out_->append(stage_.data(), std::exchange(staged_, 0));
}

void Encoder::Sink::write_past_stage(const std::uint8_t* bytes, std::uint32_t size) {
  spill();
  out_->append(reinterpret_cast<const char*>(bytes), size);
}

struct Decoder::Parts {
  std::shared_ptr<Source> source = std::make_shared<Source>();
  Protocol protocol{source};
};

Decoder::Decoder(std::string_view bytes, std::size_t max_list_items)
    : Decoder{bytes, max_list_items, this_threads<Parts>()} {}

Decoder::Decoder(std::string_view bytes, std::size_t max_list_items, Parts& parts)
    : source_{*parts.source}, protocol_{parts.protocol}, max_list_items_{max_list_items} {
  source_.aim(bytes);
}

Header Decoder::header() {
  Header header;
  protocol_.readMessageBegin(header.method, header.type, header.sequence);
  return header;
}

void Decoder::reject(const char* why) {
  throw std::runtime_error{why};
}

void Decoder::skip(TType type) {
  // With a protocol of its own, since Thrift's count of nesting is left raised when it throws.
  Parts spare;
  spare.source->aim(rest());
  spare.protocol.skip(type);
  source_.aim(spare.source->rest());
}

}  // namespace assent::rpc
