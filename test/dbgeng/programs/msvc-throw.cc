// Compiled for MSVC's ABI, with no headers. The base class is laid out as Microsoft's std::exception is.
namespace std {
class exception {
 public:
  explicit exception(const char* message) : message_(message) {}
  virtual const char* what() const { return message_; }

 private:
  const char* message_;
  bool owned_ = false;
};
}  // namespace std

namespace shop {
struct parse_error : std::exception {
  using exception::exception;
};
}  // namespace shop

extern "C" void throw_parse_error() { throw shop::parse_error("no price in line 7"); }
