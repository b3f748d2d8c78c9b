# Fibers that compute and switch for ever.
fibers = Array.new(8) do
  Fiber.new do
    loop do
      (1..100).sum { |n| n * n }
      Fiber.yield
    end
  end
end
loop { fibers.each(&:resume) }
